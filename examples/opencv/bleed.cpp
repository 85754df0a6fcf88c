// Lets the ink in the middle of a picture bleed: bleed IN.png OUT.png
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <sim/sim.hpp>

#include <iostream>

int main(int count, char** words) try {
    if (count != 3) throw std::runtime_error("usage: bleed IN.png OUT.png");
    cv::Mat picture = cv::imread(words[1], cv::IMREAD_GRAYSCALE);
    if (picture.empty()) throw std::runtime_error(std::string("cannot read ") + words[1]);
    picture.convertTo(picture, CV_32F);

    // A part of a picture shares its rows, so the view takes their pitch. Nothing is copied here.
    cv::Mat middle = picture(cv::Rect(picture.cols / 4, picture.rows / 4, picture.cols / 2, picture.rows / 2));
    const sim::Shape shape{static_cast<std::size_t>(middle.cols), static_cast<std::size_t>(middle.rows)};
    const auto axis = [](int pixels) { return cv::format("{ range = [0, %d], cells = %d }", pixels, pixels); };
    sim::Simulation paper = sim::Simulation::from_text(R"toml(
        time = { duration = 8, step = 0.125 }
        boundary.all = "wall"
        species.ink.diffusivity = 1
    )toml",
                                                       {{"grid.x", axis(middle.cols)}, {"grid.y", axis(middle.rows)}});

    paper.write("ink", {middle.ptr<float>(), shape, middle.step});
    paper.advance_to(paper.end_time());
    paper.read("ink", {middle.ptr<float>(), shape, middle.step});

    picture.convertTo(picture, CV_8U);
    return cv::imwrite(words[2], picture) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
