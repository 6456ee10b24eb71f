key: [deep]
---
key: [second document]
