package vbmc

import "testing"

// Whatever can be served must read the same after start or stop has rewritten it.
func FuzzConfig(f *testing.F) {
	f.Add("[DEFAULT]\nport: 623\n[VirtualBMC]\nusername = a\n; note\npassword = 5%% #\n  more\nactive = yes\n")
	f.Add("[VirtualBMC]\nusername=a\npassword=%%%\nport=1")
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string) (Config, error) {
			file, err := parseINI(text)
			if err != nil {
				return Config{}, err
			}
			return configOf(file, "node")
		}
		if c, err := parse(text); err == nil && c.check() == nil {
			if again, err := parse(c.text()); err != nil || again != c {
				t.Errorf("%+v became %+v, %v", c, again, err)
			}
		}
	})
}
