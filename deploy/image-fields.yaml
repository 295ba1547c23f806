# Tells kustomize that this annotation holds an image.
images:
  - kind: Deployment
    path: spec/template/metadata/annotations/vino.airshipit.org\/agent-image
