// Owners of OpenGL's objects. Their context must be current whenever they are used or destroyed.
#pragma once

#include <epoxy/gl.h>

#include <array>

namespace sim::graphics::gl {

using Size = std::array<int, 2>;

/// Throws where a call since the last check has failed.
void check(const char* what);

class Object {
public:
    Object(GLuint id, void (*destroy)(GLuint)) : id_(id), destroy_(destroy) {}
    ~Object() { destroy_(id_); }
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    GLuint id() const { return id_; }

private:
    GLuint id_;
    void (*destroy_)(GLuint);
};

class Texture : public Object {
public:
    /// `format` is GL_R32F or GL_RGBA8.
    Texture(Size of, GLint format);
    const Size size;
};

/// Colours that can be drawn into.
class Target {
public:
    explicit Target(Size size);
    const Texture texture;

    /// With the viewport over all of it.
    void bind() const;

private:
    Object framebuffer_;
};

/// Runs a fragment shader over the viewport. Its input `where` goes from 0 to 1.
class Shader {
public:
    explicit Shader(const char* fragment);

    void use() const { glUseProgram(program_.id()); }
    GLint operator[](const char* uniform) const { return glGetUniformLocation(program_.id(), uniform); }
    void draw() const;

private:
    Object program_, vertices_;
};

} // namespace sim::graphics::gl
