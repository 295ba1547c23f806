//go:build !linux

package provision

import "errors"

func readLink(string) link { return link{} }

func defaultLink() string { return "" }

func setMaster(string, string) error { return errors.ErrUnsupported }
