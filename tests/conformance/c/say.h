// Puts what the deploy saw into a step's name, and so into its id.
#define say(...) server_shell(PLAN_TEXTS("true"), .name = plan_format(__VA_ARGS__))
