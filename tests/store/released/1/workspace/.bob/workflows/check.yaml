steps:
- command: 'true'
