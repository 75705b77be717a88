package testbed

import "syscall"

// tiedToParent keeps a server from outliving a test run that is killed.
func tiedToParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
