replicas: 1
host: shop.example.com
storage: false
