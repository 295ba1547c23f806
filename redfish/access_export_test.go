package redfish

// RoutePatterns returns the methods of each path that the service routes.
func RoutePatterns(s *Service) map[string][]string {
	patterns := map[string][]string{}
	for path, e := range s.router.endpoints {
		for method := range e.routes {
			patterns[path] = append(patterns[path], method)
		}
	}
	return patterns
}
