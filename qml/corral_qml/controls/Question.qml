pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// What a dialog's work needs to know before it can go on. Esc says no.
ColumnLayout {
    id: asking

    required property var vm
    readonly property var question: vm.view.question

    function begin(): void {
        password.text = "";
        settling.restart();
        Accessible.announce(`${question.title} ${question.text}`);
        if (question.secret)
            password.take();
        else
            no.forceActiveFocus(Qt.TabFocusReason);
    }

    spacing: 0
    onQuestionChanged: Qt.callLater(begin)
    Keys.onEscapePressed: vm.decline()

    // A click that was meant for what stood here before must miss.
    Timer {
        id: settling
        interval: 500
        running: true
    }
    Scroll {
        topPadding: Theme.xs
        spacing: Theme.m

        Paragraph {
            text: asking.question.text
        }
        Output {
            text: asking.question.code
        }
        Repeater {
            model: asking.question.facts

            RowLayout {
                id: fact
                required property var modelData

                Plain {
                    Layout.preferredWidth: 140
                    Layout.alignment: Qt.AlignTop
                    text: fact.modelData.label
                    color: Theme.muted
                }
                Paragraph {
                    text: fact.modelData.text
                    color: Theme.text
                }
            }
        }
        Field {
            id: password
            visible: asking.question.secret
            label: qsTr("Password")
            secret: true
            onSubmitted: asking.vm.answer(text)
        }
    }
    Divider {}
    RowLayout {
        Layout.alignment: Qt.AlignRight
        Layout.margins: Theme.l
        Layout.rightMargin: Theme.xl
        spacing: Theme.s

        ActionButton {
            id: no
            text: qsTr("Cancel")
            onClicked: asking.vm.decline()
        }
        ActionButton {
            text: asking.question.action
            tone: asking.question.tone
            filled: true
            enabled: !settling.running
            onClicked: asking.vm.answer(password.text)
        }
    }
}
