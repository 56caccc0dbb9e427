package health

import (
	"testing"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

func TestACopyThatTheBrokerMissesNowAndThen(t *testing.T) {
	var standing standingCopy
	for i, look := range []struct {
		least, most int64
		leftBehind  bool
	}{
		{100, 100, false},
		{100, 200, false},
		{100, 200, true},
		{300, 300, true},
		{100, 400, true},
		{500, 500, true},
		{600, 600, true},
		{700, 700, true},
		{800, 800, false},
		{800, 900, false},
		{800, 900, true},
		{850, 1000, false},
	} {
		standing = standing.after("s", rowCount{segment: "s", least: pinot.Copy{Rows: look.least}, most: pinot.Copy{Rows: look.most}})
		if standing.leftBehind != look.leftBehind {
			t.Errorf("look %d: %+v", i, standing)
		}
	}
}
