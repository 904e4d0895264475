db: {password: from-the-chart, host: db.example.com}
settings: {replicas: 1}
env: []
pin: Sesame-1234
