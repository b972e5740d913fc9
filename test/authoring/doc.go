// Package authoring holds the tests that compare rule test with a real nfd-master
// and claim test with a real kube-scheduler, and that run the project's examples.
package authoring
