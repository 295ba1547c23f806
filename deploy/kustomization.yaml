apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vino-system
resources:
  - crds/airship.airshipit.org_ippools.yaml
  - crds/airship.airshipit.org_vinoes.yaml
  - crds/airship.airshipit.org_vinohosts.yaml
  - namespace.yaml
  - controller-rbac.yaml
  - agent-rbac.yaml
  - agent-policy.yaml
  - controller.yaml
# The agents run the controller's image, so one `images:` entry here changes both.
configurations:
  - image-fields.yaml
