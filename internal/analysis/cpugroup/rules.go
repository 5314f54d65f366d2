package cpugroup

import (
	"regexp"
	"strings"

	"abreast/internal/result"
)

// rule puts a frame into a group by the start of its function's name, or by a part of its file's path.
type rule struct {
	group            Group
	functions, files *regexp.Regexp
}

// startsWith takes patterns between spaces. Rust writes a trait's method as <TYPE as TRAIT>::NAME.
func startsWith(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`^[<&]*` + anyOf(patterns))
}

func anyOf(patterns string) string { return "(?:" + strings.Join(strings.Fields(patterns), "|") + ")" }

// installed matches the files of Node's and Python's packages of some names, and any of the other patterns.
func installed(packages, others string) *regexp.Regexp {
	return regexp.MustCompile(anyOf(`(?:node_modules|(?:site|dist)-packages|lib/python3[\d.]*)/` + anyOf(packages) + `(?:/|\.py$) ` + others))
}

// rules are tried in order. Go, the JVM and native code are known by their functions, in that order on
// each line, and Node and Python by their files. What no rule matches is the service's own code.
var rules = []rule{
	{Collector, startsWith(`
		runtime\.(?:mallocgc|newstack|newobject|newarray|gc[A-Z]|_GC|bgsweep|bgscavenge|sweepone|markroot|scan(?:object|Object|block|stack)|wbBuf|bulkBarrier)
		runtime\.\(\*(?:mheap|mcache|mcentral|mspan|gcWork|sweepLocked|pageAlloc)\) gcWriteBarrier
		com\.oracle\.svm\.core\.genscavenge\.
		(?:__GI_)?(?:__libc_|_int_|je_|_rjem_|mi_|tc_)?(?:malloc|calloc|realloc|c?free)$ __r(?:ust|dl)_(?:de|re)?alloc operator\s(?:new|delete)
		\(garbage\scollector\)`), regexp.MustCompile(`lib(?:je|tc|mi)malloc`)},
	{Scheduler, startsWith(`
		runtime\.(?:schedule|findRunnable|mcall|park_m|gopark|goready|ready|wakep|startm|stopm|sysmon|netpoll|newproc|goexit0|gosched|mstart|exitsyscall|entersyscall|reentersyscall)
		java\.util\.concurrent\.(?:locks\.LockSupport|ForkJoinPool|ThreadPoolExecutor\.getTask) java\.lang\.VirtualThread jdk\.internal\.vm\.Continuation
		sun\.nio\.ch\.(?:EPoll|KQueue|Poller|SelectorImpl) io\.netty\.channel\.epoll\.Native\.epoll kotlinx\.coroutines\.
		tokio::runtime:: mio::poll`), installed(`asyncio selectors threading concurrent uvloop anyio gevent greenlet`, `^node:internal/(?:process/task_queues|timers)`)},
	{JSON, startsWith(`
		encoding/json[./] github\.com/(?:json-iterator/|goccy/go-json|bytedance/sonic|mailru/easyjson|tidwall/[gs]json)
		com\.fasterxml\.jackson\. tools\.jackson\. com\.google\.gson\. com\.alibaba\.fastjson jakarta\.json\. org\.json\. kotlinx\.serialization\.
		serde_json:: simd_json:: JSON\.(?:parse|stringify)`), installed(`json simplejson ujson orjson msgspec fast-json-stringify secure-json-parse`, ``)},
	{Logging, startsWith(`
		log(?:/slog[\w/]*)?\.(?:\(|[A-Z]) go\.uber\.org/zap github\.com/(?:rs/zerolog|sirupsen/logrus|go-kit/(?:kit/)?log|go-logfmt/)
		java\.util\.logging\. org\.slf4j\. ch\.qos\.logback\. org\.apache\.(?:commons\.)?(?:logging|log4j)\. org\.jboss\.log
		(?:log|env_logger|tracing\w*)::`), installed(`logging structlog loguru pino[\w-]* sonic-boom winston[\w-]* morgan bunyan`, `^node:internal/console/`)},
	{Database, startsWith(`
		database/sql[./] github\.com/(?:jackc/|lib/pq|go-sql-driver/|mattn/go-sqlite3|redis/|go-redis/|jmoiron/sqlx) gorm\.io/ modernc\.org/sqlite go\.mongodb\.org/
		javax?\.sql\. org\.(?:postgresql|mariadb|sqlite|h2|hibernate|jooq)\. com\.(?:mysql|mongodb|zaxxer\.hikari)\. io\.(?:lettuce|r2dbc)\. redis\.clients\.
		org\.springframework\.(?:jdbc|orm|data)\. app\.cash\.sqldelight\.
		(?:tokio_postgres|postgres\w*|sqlx\w*|diesel|rusqlite|redis):: sqlite3`),
		installed(`psycopg\w* asyncpg sqlite3 sqlalchemy pymysql pymongo redis django/db pg(?:-[\w-]+)? postgres mysql2? ioredis @redis mongodb mongoose bson
			sequelize knex typeorm @prisma \.prisma better-sqlite3`, `lib(?:pq|sqlite3)\.so`)},
	{HTTP, startsWith(`
		net/(?:http|textproto)[./] crypto/tls\. (?:vendor/)?golang\.org/x/net/http google\.golang\.org/grpc
		github\.com/(?:valyala/fasthttp|gin-gonic/|labstack/echo|gofiber/|go-chi/|gorilla/|go-kit/kit/transport)
		(?:com\.)?sun\.net\.httpserver\. java\.net\.http\. jdk\.internal\.net\.http\. sun\.security\.ssl\. (?:jakarta|javax)\.(?:servlet|ws)\.
		io\.(?:netty|vertx|undertow|helidon|micronaut\.http|grpc|javalin|ktor)\. org\.apache\.(?:catalina|coyote|tomcat|hc|http)\. org\.eclipse\.jetty\.
		org\.springframework\.(?:web|http)\. org\.jboss\.resteasy\. reactor\.netty\. org\.http4k\. org\.glassfish\.(?:grizzly|jersey)\.
		(?:hyper\w*|http|httparse|h2|axum\w*|actix\w*|tower\w*|rustls):: ngx_http`),
		installed(`http socketserver wsgiref gunicorn uvicorn hypercorn h11 httptools werkzeug flask starlette fastapi aiohttp tornado urllib3 requests httpx httpcore
			django/(?:http|urls|middleware|core/(?:handlers|servers)) rest_framework
			express router fastify @fastify find-my-way koa hono body-parser raw-body finalhandler undici cors`, `^node:(?:_http|https?2?$|net$|_tls|internal/(?:http|stream_base))`)},
	{Other, startsWith(`
		(?:archive|compress|container|crypto|database|debug|encoding|go|hash|html|image|index|internal|io|math|mime|net|os|path|regexp|runtime|sync|text|time|unicode|vendor)/
		(?:bufio|bytes|cmp|context|crypto|errors|fmt|hash|html|image|io|iter|maps|math|mime|net|os|path|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|time|unicode|unique|weak)\.
		type: go:
		(?:javax?|jdk|sun|com\.sun|com\.oracle|com\.google|jakarta|kotlinx?|scala|clojure|reactor|io\.(?:quarkus|smallrye|micronaut|micrometer|prometheus|github\.resilience4j))\.
		org\.(?:apache|springframework|jboss|eclipse|graalvm|glassfish)\. \S*\$\$Lambda
		(?:core|std|alloc|tokio\w*|futures\w*|mio|bytes|hashbrown|serde):: _ \( RegExp:
		(?:mem(?:cpy|move|set|cmp|chr)|str(?:len|cmp))$`),
		regexp.MustCompile(anyOf(`node_modules/ -packages/ lib/python3 ^<frozen ^node: @v\d (?:^|/)vendor/ ^/rustc/ \.cargo/registry/ ^\[ \.s$ ` + result.SharedLibrary))},
}

var scriptFile = regexp.MustCompile(`\.(?:py|[cm]?[jt]sx?)$`)
