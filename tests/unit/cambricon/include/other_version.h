// The header of another version than the double.
#pragma once

#define CNNL_MAJOR 1
#define CNNL_MINOR 28
#define CNNL_DTYPE_FLOAT 2
