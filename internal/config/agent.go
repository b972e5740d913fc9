package config

// Agent tunes `nodeslice run`.
type Agent struct{}

func defaultAgent() Agent { return Agent{} }

func (Agent) validate() error { return nil }
