replicas: 1
db: {password: from-the-chart}
token: ""
