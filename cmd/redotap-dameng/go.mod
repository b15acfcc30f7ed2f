module redotap/cmd/redotap-dameng

go 1.26.0

require (
	gitee.com/chunanyong/dm v1.8.23
	redotap v0.0.0
)

replace redotap => ../..
