// A header that does not say which version of the library it describes.
#pragma once

#define CNNL_DTYPE_FLOAT 2
