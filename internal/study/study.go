// Package study reads a study file strictly and turns it into the subjects and cells to measure.
package study

// Study compares subjects under workloads.
type Study struct {
	// Name names the study in reports and results folders. Default: the name of the file's folder.
	Name string `yaml:"name"`
	// Description is the question that the study answers, in one line.
	Description string `yaml:"description"`
	// Rounds is the number of fresh starts of every subject, or auto: until the verdict is settled. Default: auto.
	Rounds Rounds `yaml:"rounds"`
	// Budget is the most time that automatic rounds may take. Default: 5m, but at least four rounds.
	Budget Duration `yaml:"budget"`
	// Margin is the smallest difference that matters. Default: 3%.
	Margin Percent `yaml:"margin"`
	// Judge names the metrics on which the overall verdict rests. Default: throughput and latency_p95.
	Judge []string `yaml:"judge"`
	// Gate gives, for each metric, how much worse than the baseline a subject may be.
	Gate map[string]Percent `yaml:"gate"`
	// Schedule is auto, slices or blocks. Default: auto.
	Schedule Schedule `yaml:"schedule"`
	// Slice is how long the load stays on one subject. Default: chosen from the latency in the warm-up.
	Slice Duration `yaml:"slice"`
	// Env is given to every subject.
	Env map[string]string `yaml:"env"`
	// EnvFile lists dotenv files, whose variables every subject gets, and requests may use.
	EnvFile []string `yaml:"env_file" json:",omitempty"`
	// Limits apply to every subject in every workload that has none of its own.
	Limits Limits `yaml:"limits"`
	// Subjects are the implementations to compare. The first is the baseline.
	Subjects []*Subject `yaml:"subjects,named"`
	// Dependencies are started before the subjects.
	Dependencies []*Dependency `yaml:"dependencies,named"`
	// Hooks are untimed commands around each start of a subject.
	Hooks Hooks `yaml:"hooks"`
	// Checks are the contract: requests sent once, in order, to a fresh start of every subject.
	Checks []Step `yaml:"checks"`
	// Ignore lists the JSON fields that may differ between subjects, in checks and in every workload.
	Ignore []string `yaml:"ignore"`
	// Unordered lists the JSON arrays whose order may differ. "." is the whole response.
	Unordered []string `yaml:"unordered"`
	// Workloads are the loads to measure.
	Workloads []*Workload `yaml:"workloads,named"`
	// Profiles are named parts of the study. "default" runs unless another is asked for, and
	// "full" is the whole study unless it is given here.
	Profiles []*Profile `yaml:"profiles,named"`

	// Dir is the absolute folder against which the study's paths are resolved.
	Dir string `yaml:"-"`

	// FileValues holds the values in every env_file. They may be secret.
	FileValues []string `yaml:"-" json:"-"`

	fileVariables map[string]string
	source        *source
}

// Subject is one implementation of the service.
type Subject struct {
	Name string `yaml:"-"`
	// Description says what the subject is, in a few words.
	Description string `yaml:"description"`
	// Extends names a subject whose keys this one starts from. Env, vars and needs are merged.
	Extends string `yaml:"extends"`
	// Needs lists toolchains, such as "go", "jdk>=25", "maven", "gradle", "native-image" or "upx".
	// Any other name is a program on PATH. A subject whose needs are not met is skipped.
	Needs []Need `yaml:"needs"`
	// EachJDK repeats the subject on every other installed JDK that meets its needs.
	EachJDK bool `yaml:"each_jdk"`
	// Dir holds the subject's source, relative to the study file.
	Dir string `yaml:"dir"`
	// Sources lists further files and folders that the build reads, relative to dir.
	Sources []string `yaml:"sources"`
	// Fetch downloads what the build needs. It is not timed, and what it compiles is thrown away.
	Fetch string `yaml:"fetch"`
	// Build is timed, in a clean copy of dir, where run then runs too.
	Build string `yaml:"build"`
	// Package is a further timed step, in a copy of the build, which subjects can thus share.
	Package string `yaml:"package"`
	// BuildTimeout ends a fetch, build or package step that hangs. Default: 30m.
	BuildTimeout Duration `yaml:"build_timeout"`
	// Artifact lists the files and folders whose total size is reported.
	Artifact []string `yaml:"artifact"`
	// Run starts the service, which listens on $PORT.
	Run string `yaml:"run"`
	// Port is for a service that cannot listen on $PORT.
	Port int `yaml:"port"`
	// Socket is a Unix socket in place of a port: with run a name, such as app.sock, which the service
	// finds in $SOCKET; with url a path.
	Socket string `yaml:"socket" json:",omitempty"`
	// TLS is true for a service that run starts, and that speaks HTTPS.
	TLS bool `yaml:"tls" json:",omitempty"`
	// Processes are further ones, such as workers. They start before run, share its limits, and are counted with it.
	// All get the address of one named worker as $WORKER_URL, $WORKER_ADDR, $WORKER_HOST and $WORKER_PORT.
	Processes []*Process `yaml:"processes,named" json:",omitempty"`
	// Ready tells when the service is up. Default: when the port accepts a connection.
	Ready Ready `yaml:"ready"`
	// Env is given to the subject. ${NAME} in a value is a variable of the start or of the environment.
	Env map[string]string `yaml:"env"`
	// EnvFile lists dotenv files, relative to the study file, whose variables the subject gets. Its env wins over them.
	EnvFile []string `yaml:"env_file" json:",omitempty"`
	// Vars are constants for the requests to this subject. They win over a workload's.
	Vars map[string]string `yaml:"vars" json:",omitempty"`
	// Dependencies names those that are started for this subject. Default: all.
	Dependencies []string `yaml:"dependencies" json:",omitzero"`
	// Waive names the study's checks that this subject need not pass.
	Waive []string `yaml:"waive" json:",omitempty"`
	// Vary makes one subject for each combination of some environment variables' values. They share a build.
	Vary []*Axis `json:",omitempty" yaml:"vary,named"`
	// URL is the address of a subject that is already running.
	URL string `yaml:"url"`
	// Image names a ready container image, for --on container or kubernetes. With it, run is optional.
	Image string `yaml:"image"`
	// Dockerfile is built with Docker or Podman, in dir, for --on container or kubernetes. With it, run is optional.
	Dockerfile string `yaml:"dockerfile"`
	// Base is the image on which the artifact is put. Default: none, and the runtime is copied from this machine.
	Base string `yaml:"base"`

	// BuildNeeds and BuildEnv are the part of Needs and Env that the build sees, so that subjects
	// which differ only in how they run share one build.
	BuildNeeds []Need            `yaml:"-"`
	BuildEnv   map[string]string `yaml:"-"`
	// Grid names the subject whose `vary` made this one. It is empty for a subject that was not varied.
	Grid string `json:",omitempty" yaml:"-"`
	// WorkingTree and Checkout are set for a subject at a git revision: the repository's folder, and its copy.
	WorkingTree, Checkout string `yaml:"-" json:"-"`
}

// Ready tells when a process is up. In a file, a path alone stands for {path: PATH}.
type Ready struct {
	// Path is requested until it responds with a 2xx status.
	Path string `yaml:"path"`
	// Log is a regular expression that a line of the process's output matches.
	Log string `yaml:"log"`
	// Run is a command that succeeds once the process is up.
	Run string `yaml:"run"`
	// GRPC asks gRPC's health service: true for the whole server, or the name of a service.
	GRPC string `yaml:"grpc" json:",omitempty"`
	// Timeout is how long to wait. Default: 60s.
	Timeout Duration `yaml:"timeout"`
}

// Dependency is a service that subjects use. They get its address as $NAME_URL, $NAME_ADDR,
// $NAME_HOST and $NAME_PORT.
type Dependency struct {
	Name string `yaml:"-"`
	// Builtin is "postgres", "redis", "echo" or "kafka". A dependency of that name with no run or addr is the built-in one.
	Builtin string `yaml:"builtin"`
	// Init fills a built-in database once. Each start of a subject then gets a copy.
	Init Init `yaml:"init" json:",omitzero"`
	// Delay is how long the built-in echo waits before it responds: a duration, or a range such as 5ms..50ms.
	// It may use the matrix. Default: 10ms.
	Delay *Wait `yaml:"delay"`
	// Addr is the host:port of a dependency that is already running.
	Addr string `yaml:"addr"`
	// Needs lists toolchains, as for a subject.
	Needs []Need `yaml:"needs"`
	// Dir is where run runs, relative to the study file.
	Dir string `yaml:"dir"`
	// Run starts the dependency, which listens on $PORT.
	Run string `yaml:"run"`
	// Ready tells when the dependency is up. Default: when the port accepts a connection.
	Ready Ready `yaml:"ready"`
	// Env is given to the dependency.
	Env map[string]string `yaml:"env"`
	// Image names a container image that is the dependency, for --on container or kubernetes.
	Image string `yaml:"image"`
	// Port is for a dependency that cannot listen on $PORT.
	Port int `yaml:"port"`
	// Per is "run" (one for all, the default) or "subject" (a fresh one for each start of each subject).
	Per Per `yaml:"per"`

	// Varies names the matrix variables in its keys, apart from those in its commands and env.
	// Plan.DependenciesOf fills in a cell's values, and until then it has the first of each.
	Varies []string `yaml:"-" json:",omitempty"`
}

// Hooks run in the study's folder with the variables of the start. A failure fails the trial.
type Hooks struct {
	// BeforeStart runs before each start of a subject, once its dependencies are up.
	BeforeStart string `yaml:"before_start"`
	// AfterStop runs after each stop of a subject, while its scratch folder still exists.
	AfterStop string `yaml:"after_stop"`
}

// Limits are in force before a subject starts.
type Limits struct {
	// CPUs is a number of cores, or "all" for every core that subjects may use.
	CPUs CPUs `yaml:"cpus"`
	// Memory is a size such as 250MB. A subject that passes it is ended.
	Memory Size `yaml:"memory"`
	// Replicas is the number of pods, each with these limits. More than 1 needs --on kubernetes.
	Replicas int `yaml:"replicas"`
}

// Profile is a named part of a study. What it leaves out stays as the study has it.
type Profile struct {
	Name string `yaml:"-"`
	// Subjects to run. The first is the baseline.
	Subjects []string `yaml:"subjects"`
	// Workloads to run.
	Workloads []string `yaml:"workloads"`
	// Set replaces the values of matrix variables.
	Set map[string][]string `yaml:"set"`
	// Rounds replaces the study's number of rounds.
	Rounds Rounds `yaml:"rounds"`
	// Duration replaces every workload's duration. Stages and phases are scaled to last as long.
	Duration Duration `yaml:"duration"`
	// Warmup replaces the warm-up of every workload that is not cold.
	Warmup *Warmup `yaml:"warmup"`
}
