key: [mapped]
