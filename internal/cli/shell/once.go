package shell

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// singleValue is a flag's value that refuses to be replaced.
type singleValue struct {
	pflag.Value
	given *string
}

func (v *singleValue) Set(s string) error {
	if v.given != nil && *v.given != s {
		return fmt.Errorf("the flag takes one value, and is also given as %q", *v.given)
	}
	v.given = &s
	return v.Value.Set(s)
}

// LastValueWins, as an annotation of a command, lets a later flag override an earlier one.
const LastValueWins = "last-value-wins"

// refuseSecondValues makes it an error to give two values to a flag that takes one,
// in a command and all below it. pflag would keep the last without a word.
func refuseSecondValues(cmd *cobra.Command) {
	if _, exempt := cmd.Annotations[LastValueWins]; exempt {
		return
	}
	guard := func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case pflag.SliceValue, *singleValue:
		default:
			flag.Value = &singleValue{Value: flag.Value}
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, sub := range cmd.Commands() {
		refuseSecondValues(sub)
	}
}
