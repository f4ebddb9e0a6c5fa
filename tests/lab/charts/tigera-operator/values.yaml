---
installation: {enabled: true}
