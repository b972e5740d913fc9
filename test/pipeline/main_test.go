package pipeline_test

import (
	"testing"

	"github.com/nodeslice/nodeslice/test/rig"
)

var shared rig.Shared

func TestMain(m *testing.M) { shared.Main(m) }
