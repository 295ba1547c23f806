// Package v1 holds the kinds of airship.airshipit.org/v1: Vino, IPPool and
// VinoHost. The comments on their fields become the text of kubectl explain.
//
// +kubebuilder:object:generate=true
// +groupName=airship.airshipit.org
package v1

//go:generate controller-gen object crd paths=. output:crd:dir=../../../deploy/crds
