package harness

import (
	"testing"
	"time"
)

func ReportBeside(b *testing.B, name string, ours time.Duration, peer string, theirs time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1000, name+"-ms")
	b.ReportMetric(theirs.Seconds()*1000, name+"-"+peer+"-ms")
	b.ReportMetric(float64(ours)/float64(theirs), name+"/"+peer)
}
