apiVersion: v2
name: walkdown
description: Says why a GPU job died, hung or slowed down, and names the part at fault
type: application
version: 0.1.0
appVersion: 0.1.0
