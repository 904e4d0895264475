apiVersion: v2
name: shop
description: A web shop
version: 1.0.0
appVersion: "2.4.1"
