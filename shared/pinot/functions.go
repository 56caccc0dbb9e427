package pinot

import (
	"regexp"
	"slices"
	"strings"
)

// repeatable has Pinot's functions, and the words of SQL before a bracket, whose result depends on their arguments alone.
// The names are as Pinot compares them: in lower case, with no underscore.
var repeatable = strings.Fields(`
	and or not in between like is case when then else end cast coalesce nullif isnull isnotnull
	equals notequals greaterthan greaterthanorequal lessthan lessthanorequal least greatest
	add plus sub minus mult times div divide mod abs ceil ceiling floor exp ln log log2 log10 sqrt sign pow power rounddecimal truncate
	lower upper trim ltrim rtrim reverse length substr substring concat concatws replace remove repeat lpad rpad strpos strrpos strcmp
	startswith endswith contains split splitpart prefix suffix left right chr codepoint normalize
	regexpextract regexplike regexpreplace urlencode urldecode encodeurl decodeurl tobase64 frombase64 toutf8 fromutf8
	hextobytes bytestohex md5 sha sha256 sha512 murmurhash2 murmurhash3bit32 murmurhash3bit64 touuidbytes fromuuidbytes
	jsonformat tojsonmapstr jsonpath jsonpathstring jsonpathlong jsonpathdouble jsonpatharray jsonpatharraydefaultempty jsonpathexists
	jsonstringtoarray jsonstringtomap arraylength arrayelementatint arrayelementatlong arrayelementatstring arraytostring
	toepochseconds toepochminutes toepochhours toepochdays fromepochseconds fromepochminutes fromepochhours fromepochdays
	toepochsecondsrounded toepochminutesrounded toepochhoursrounded toepochdaysrounded
	toepochsecondsbucket toepochminutesbucket toepochhoursbucket toepochdaysbucket
	fromepochsecondsbucket fromepochminutesbucket fromepochhoursbucket fromepochdaysbucket
	todatetime fromdatetime totimestamp fromtimestamp toiso8601 fromiso8601 datetimeconvert datetrunc timeconvert round timestampadd timestampdiff
	year yearofweek quarter month week weekofyear day dayofmonth dayofweek dayofyear hour minute second millisecond
	stpoint tosphericalgeography togeometry stgeomfromtext stgeogfromtext geotoh3
	sum min max count sumprecision distinctcounthll distinctcounthllplus`)

var (
	quoted = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	// A placeholder could be anything, and SQL reads the clock with no brackets too.
	call = regexp.MustCompile(`(?i)(\w+)\s*\(|(\$\{)|\b(current_\w+|localtime|localtimestamp)\b`)
)

// firstUnknownFunction returns the first function in some expressions that is not known to be repeatable, or nothing.
func firstUnknownFunction(expressions []string) string {
	for _, expression := range expressions {
		for _, match := range call.FindAllStringSubmatch(quoted.ReplaceAllString(expression, "''"), -1) {
			name := strings.Join(match[1:], "")
			if !slices.Contains(repeatable, strings.ReplaceAll(strings.ToLower(name), "_", "")) {
				return name
			}
		}
	}
	return ""
}
