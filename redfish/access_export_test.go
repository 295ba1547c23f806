package redfish

// RoutePatterns returns the methods of each path that the service routes.
func RoutePatterns(s *Service) map[string][]string {
	patterns := map[string][]string{}
	for path, rt := range s.service.byPattern {
		for method := range rt.methods {
			patterns[path] = append(patterns[path], method)
		}
	}
	return patterns
}
