import QtQuick
import "../../controls"

Step {
    title: "Enter your 24 words"
    text: "They stay on this computer. Numbers, capitals and line breaks are fine."
    action: "Continue"
    onSubmitted: vm.enter(words.text)
    Component.onCompleted: words.forceActiveFocus()

    WordsInput {
        id: words
    }
}
