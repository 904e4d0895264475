version: 1
defaults: {cluster: "1.34"}
releases:
  - {name: shop, chart: ./shop, values: [{file: prod.yaml}], secretValues: settings.mine}
from: [{flux: cluster}]
