import QtQuick
import "../../controls"

Step {
    title: qsTr("Enter your 24 words")
    text: qsTr("They stay on this computer. Numbers, capitals and line breaks are fine.")
    action: qsTr("Continue")
    onSubmitted: vm.enter(words.text)
    Component.onCompleted: words.forceActiveFocus()

    WordsInput {
        id: words
    }
}
