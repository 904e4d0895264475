detected: {}
