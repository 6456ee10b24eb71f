version: 5
hierarchy: [{name: common, pth: common.yaml}]
