terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm", version = "~> 3.1" }
  }
}

resource "helm_release" "orders" {
  name      = "orders"
  namespace = "sales" # terraform.tfstate has it in web
  chart     = "../flux-repository/charts/shop"
  values    = ["storage: true"]
}
