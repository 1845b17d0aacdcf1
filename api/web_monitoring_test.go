package api

import "testing"

func TestTheDashboardNeedsALogin(t *testing.T) {
	s := newSite(t, Options{Users: usersOf(t, "default on >secret +@all &*")})
	s.want(401, "password", "GET "+s.url+"/")
	s.want(200, "<title>Picket", "GET "+s.as(":secret")+"/")
	s.want(404, "", "GET "+s.url+"/dashboard/missing.js")
	s.want(400, "only peers", "GET "+s.as(":secret")+"/v1/history?with=all")
}
