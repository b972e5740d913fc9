package yield

import "time"

// Lapse times the absence of something that another driver has published. Its zero
// value says that the thing is there.
type Lapse struct {
	// LapsedAt is when it was first found gone.
	LapsedAt time.Time `json:"lapsedAt,omitzero"`
}

// Miss notes that the thing is not there now, and reports whether it has been away
// for the time to remember.
func (l *Lapse) Miss(now time.Time, remember time.Duration) (forget bool) {
	if l.LapsedAt.IsZero() {
		l.LapsedAt = now
	}
	return now.Sub(l.LapsedAt) >= remember
}
