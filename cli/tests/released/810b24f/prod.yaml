settings:
  MAX_TOKENS: 4096
  proxy_pass: http://backend
  mine: declared
  url: postgres://app:in-the-url@db/app
  passwords: {alice: first-one}
  credentials: {id: below-credentials}
env: [{name: DB_PASS, value: in-a-variable}, {name: SECRET_KEY_BASE, value: key-base}]
