# The config of both programs. ../guard.yml has every default.
kafka:
  # Without Kafka access, a new partition goes unseen, and repairs have less evidence.
  enabled: false

# To restart servers, add the component in kustomization.yaml, and these lines. The namespace must be that of kustomization.yaml.
# remediation:
#   remedies: [stand-down, reset, force-commit, validate, resume, pause-resume, reload, upload, restart-server]
#   restart:
#     kubernetes: {namespace: pinot, selector: "app=pinot,release=pinot,component=server"}
