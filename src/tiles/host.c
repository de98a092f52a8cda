#include "tiles/host.h"

const hm_host *hm_current_host;
