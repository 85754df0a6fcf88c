if(NOT SIM_HAS_CUDA)
  return()
endif()

add_library(sim_textures OBJECT texture.cpp)
sim_add_kernel_sources(sim_textures samplers.cu)
target_include_directories(sim_textures PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(sim_textures PRIVATE CUDA::cudart_static)
