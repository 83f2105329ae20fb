package localpath

import "testing"

func TestOnlyLocalPathsPass(t *testing.T) {
	for _, path := range []string{"", "-", "s3://bucket/x", "S3:/bucket", "file:///tmp/x", "git+ssh://h/x", "me@host:/x", "~", "~/x"} {
		if Check(path) == nil {
			t.Errorf("%q passed", path)
		}
	}
	for _, path := range []string{".", "./-", "./s3://bucket", "/mnt/s3:/x", "C:/data", `C:\data`, "backup-12:30", "2027-01-02T12:30:00", "~x", "-x"} {
		if err := Check(path); err != nil {
			t.Error(err)
		}
	}
}
