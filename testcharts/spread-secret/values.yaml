password: ""
token: ""
refuse: false
