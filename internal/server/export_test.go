package server

import "time"

func (s *Server) SetWriteTimeout(d time.Duration) { s.listener.writeTimeout = d }
