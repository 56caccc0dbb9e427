# The config of both programs. ../guard.yml has every default.
kafka:
  enabled: false
