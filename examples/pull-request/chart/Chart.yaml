apiVersion: v2
name: shop
description: A web server that says which revision it is.
version: 0.1.0
