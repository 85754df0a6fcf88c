#include "gl.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace sim::graphics::gl {
namespace {

constexpr const char* covering_triangle = R"(#version 330 core
out vec2 where;
void main() {
    where = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2;
    gl_Position = vec4(2 * where - 1, 0, 1);
})";

GLuint generated(void (*generate)(GLsizei, GLuint*)) {
    GLuint id = 0;
    generate(1, &id);
    return id;
}

} // namespace

void check(const char* what) {
    if (const GLenum error = glGetError(); error != GL_NO_ERROR)
        throw std::runtime_error(fmt::format("OpenGL could not {} (error {:#x})", what, error));
}

Texture::Texture(Size of, GLint format)
    : Object(generated(glGenTextures), [](GLuint id) { glDeleteTextures(1, &id); }), size(of) {
    glBindTexture(GL_TEXTURE_2D, id());
    glTexImage2D(GL_TEXTURE_2D, 0, format, size[0], size[1], 0, GL_RED, GL_FLOAT, nullptr);
    for (const GLenum filter : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER})
        glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
    check("make a texture");
}

Target::Target(Size size)
    : texture(size, GL_RGBA8),
      framebuffer_(generated(glGenFramebuffers), [](GLuint id) { glDeleteFramebuffers(1, &id); }) {
    bind();
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.id(), 0);
    check("make a framebuffer");
}

void Target::bind() const {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer_.id());
    glViewport(0, 0, texture.size[0], texture.size[1]);
}

Shader::Shader(const char* fragment)
    : program_(glCreateProgram(), [](GLuint id) { glDeleteProgram(id); }),
      vertices_(generated(glGenVertexArrays), [](GLuint id) { glDeleteVertexArrays(1, &id); }) {
    for (const auto& [kind, source] :
         {std::pair{GL_VERTEX_SHADER, covering_triangle}, {GL_FRAGMENT_SHADER, fragment}}) {
        const Object shader(glCreateShader(kind), [](GLuint id) { glDeleteShader(id); });
        glShaderSource(shader.id(), 1, &source, nullptr);
        glCompileShader(shader.id());
        glAttachShader(program_.id(), shader.id());
    }
    glLinkProgram(program_.id());
    GLint linked = 0;
    glGetProgramiv(program_.id(), GL_LINK_STATUS, &linked);
    std::array<char, 1024> log{};
    glGetProgramInfoLog(program_.id(), log.size(), nullptr, log.data());
    if (linked == 0) throw std::runtime_error(fmt::format("OpenGL could not build a shader: {}", log.data()));
}

void Shader::draw() const {
    glBindVertexArray(vertices_.id());
    glDrawArrays(GL_TRIANGLES, 0, 3);
    check("draw");
}

} // namespace sim::graphics::gl
