#include "gdal_library.hpp"

#include <cpl_http.h>
#include <gdal.h>

#include <stdexcept>

namespace sim::gis {

Call::Call() {
    CPLPushErrorHandler(CPLQuietErrorHandler);
    CPLErrorReset();
    CPLHTTPPushFetchCallback(
        [](const char*, CSLConstList, GDALProgressFunc, void*, CPLHTTPFetchWriteFunc, void*, void*) {
            auto* refusal = static_cast<CPLHTTPResult*>(CPLCalloc(1, sizeof(CPLHTTPResult)));
            refusal->nStatus = 1;
            return refusal;
        },
        nullptr);
}

Call::~Call() {
    CPLHTTPPopFetchCallback();
    CPLPopErrorHandler();
}

void Call::require(bool holds, const char* cause) {
    if (!holds) throw std::runtime_error(CPLGetLastErrorType() >= CE_Failure ? CPLGetLastErrorMsg() : cause);
}

OGRSpatialReference reference_of(const std::string& definition) {
    OGRSpatialReference reference;
    Call::require(reference.SetFromUserInput(definition.c_str(),
                                             OGRSpatialReference::SET_FROM_USER_INPUT_LIMITATIONS_get()) == OGRERR_NONE,
                  "the projection is unknown");
    reference.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    return reference;
}

} // namespace sim::gis

extern "C" __attribute__((visibility("default"))) const sim::gis::Library* sim_gis_library() {
    static const sim::gis::GdalLibrary library;
    const sim::gis::Call call;
    GDALAllRegister();
    return &library;
}
