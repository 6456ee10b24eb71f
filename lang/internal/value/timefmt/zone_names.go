package timefmt

import (
	"slices"
	"strings"
)

// zoneNames lists the abbreviations and Windows names that Ruby reads, by their minutes east of UTC.
var zoneNames = map[int]string{
	-720: "aoe,dateline,idlw,y",
	-660: "nt,nut,samoa,sst,x",
	-600: "ahst,ckt,hast,hawaiian,hst,taht,w",
	-540: "akst,alaskan,gamt,hadt,hdt,v,yst",
	-510: "mart",
	-480: "akdt,pacific,pst,u,ydt",
	-420: "mountain,mst,pdt,t",
	-360: "central,cst,east,galt,mdt,mexico,s",
	-300: "act,cdt,cist,cot,easst,eastern,ect,est,pet,r",
	-240: "ast,atlantic,bot,cidst,clt,edt,fkt,gyt,q,vet",
	-210: "newfoundland",
	-180: "adt,art,brt,clst,fkst,gft,greenland,p,pmst,pyst,rott,srt,uyt,warst,wgt",
	-150: "nst",
	-120: "at,brst,fnt,o,pmdt,uyst,wgst",
	-90:  "ndt",
	-60:  "azores,azot,cvt,egt,n",
	0:    "azost,egst,gmt,greenwich,ut,utc,wet,wt,z",
	60:   "a,bst,cet,fwt,met,mewt,mez,romance,swt,wat,west",
	120:  "b,cat,cest,eet,egypt,fle,fst,gtb,jerusalem,mest,mesz,sast,wast",
	180:  "arab,arabic,bt,c,eat,eest,fet,idt,msk,russian,syot,trt",
	210:  "iran,irst",
	240:  "arabian,azt,caucasus,d,get,kuyt,msd,mut,ret,samt,sct",
	270:  "afghanistan,aft,irdt",
	300:  "aqtt,azst,e,ekaterinburg,mawt,mvt,orat,pkt,tft,tjt,tmt,uzt,yekt",
	330:  "india,ist",
	345:  "nepal,npt",
	360:  "almt,btt,f,iot,kgt,omst,qyzt,vost,yekst",
	390:  "cct,mmt,myanmar",
	420:  "cxt,davt,g,hovt,ict,krat,novst,novt,omsst,wib",
	480:  "awst,bnt,cast,china,chot,h,hkt,hovst,irkt,krast,myt,pht,sgt,taipei,ulat,wadt,wita",
	525:  "acwst",
	540:  "awdt,chost,i,irkst,jst,korea,kst,pwt,tlt,tokyo,ulast,wit,yakt,yakutsk",
	570:  "acst",
	600:  "aest,chst,chut,ddut,gst,k,pgt,tasmania,vladivostok,vlat,yakst,yapt",
	630:  "acdt,lhst",
	660:  "aedt,eadt,kost,l,lhdt,magt,nct,nft,pont,sakt,sbt,sret,vlast,vut",
	720:  "anast,anat,fiji,fjt,gilt,idle,m,magst,mht,nfdt,nrt,nzst,nzt,petst,pett,tvt,wakt,wft",
	765:  "chast",
	780:  "fjst,nzdt,phot,tkt,tonga,tot",
	825:  "chadt",
	840:  "lint,tost",
}

// namedZoneMinutes finds the offset of a name in lower case, which may say whether it means summer time.
func namedZoneMinutes(name string) (minutes int, known bool) {
	name = strings.TrimSuffix(name, " standard time")
	for _, summer := range []string{" daylight time", " dst"} {
		if winter, ok := strings.CutSuffix(name, summer); ok {
			name, minutes = winter, 60
		}
	}
	for offset, names := range zoneNames {
		if slices.Contains(strings.Split(names, ","), name) {
			return offset + minutes, true
		}
	}
	return 0, false
}
