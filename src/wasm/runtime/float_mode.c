#include "wasm/runtime/float_mode.h"

SIGNAL_SAFE_TLS struct float_mode float_mode;
