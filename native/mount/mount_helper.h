#pragma once

int run_mount_helper(void);
